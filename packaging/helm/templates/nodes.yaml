{{- $name := include "cuboidfs.name" . }}
{{- $scheme := ternary "HTTPS" "HTTP" (not (empty .Values.tlsSecret)) }}
{{- if eq (empty .Values.store.url) (empty .Values.store.claim) }}{{ fail "set one of store.url or store.claim" }}{{ end }}
{{- if eq (empty .Values.workspace.claim) (empty .Values.workspace.git.url) }}{{ fail "set one of workspace.claim or workspace.git.url" }}{{ end }}
{{- if not (or .Values.tlsSecret .Values.insecure) }}{{ fail "set tlsSecret, or insecure behind a proxy that has TLS" }}{{ end }}
{{- if not (or .Values.usersSecret .Values.workspace.claim) }}{{ fail "a workspace from git needs usersSecret" }}{{ end }}
{{- $options := list "elect" "node=$(POD_NAME)" "state=/state/node" "postgres=0.0.0.0:5433" "http=0.0.0.0:7070" }}
{{- $options = append $options (printf "store=%s" (default "/store/cuboidfs" .Values.store.url)) }}
{{- $options = append $options (printf "lease_seconds=%v,memory=%v,cache=%v" .Values.leaseSeconds .Values.memory .Values.cache) }}
{{- $options = append $options (ternary "insecure" "tls_cert=/tls/tls.crt,tls_key=/tls/tls.key" (empty .Values.tlsSecret)) }}
{{- if .Values.usersSecret }}{{ $options = append $options "users=/users/users.json" }}{{ end }}
{{- if or .Values.redis.enabled .Values.redis.url }}
{{- $options = append $options (printf "redis=%s" (default (printf "redis://%s-redis" $name) .Values.redis.url)) }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{ include "cuboidfs.labels" . }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}-nodes
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: {{ include "cuboidfs.labels" . }}
  template:
    metadata:
      labels: {{ include "cuboidfs.labels" . }}
    spec:
      securityContext: {{ include "cuboidfs.podSecurity" . }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      terminationGracePeriodSeconds: 45
      enableServiceLinks: false
      automountServiceAccountToken: {{ .Values.spark.enabled }}
      {{- if .Values.spark.enabled }}
      serviceAccountName: {{ $name }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "cuboidfs.labels" . }}
      {{- include "cuboidfs.checkout" . | nindent 6 }}
      containers:
        - name: cuboidfs
          image: {{ .Values.image | quote }}
          command: [cuboidfs]
          args:
            - serve
            {{- range concat $options .Values.options }}
            - -o
            - {{ quote . }}
            {{- end }}
            - /workspace
          {{- include "cuboidfs.environment" . | nindent 10 }}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- with .Values.redis.passwordSecret }}
            - {name: CUBOIDFS_REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: password}}}
            {{- end }}
            {{- if .Values.spark.enabled }}
            - {name: SPARK_CONF_DIR, value: /spark}
            - {name: SPARK_LOCAL_HOSTNAME, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- end }}
          ports:
            - {name: postgres, containerPort: 5433}
            - {name: http, containerPort: 7070}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: {{ ternary "/readyz?without=store" "/readyz" .Values.readyWithoutStore | quote }}, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            preStop: # until the service has stopped sending requests here
              exec: {command: [sleep, "5"]}
          resources: {{ toJson .Values.resources }}
          securityContext: {{ include "cuboidfs.containerSecurity" . }}
          volumeMounts:
            - {name: state, mountPath: /state}
            {{- include "cuboidfs.sharedMounts" . | nindent 12 }}
            {{- if .Values.usersSecret }}
            - {name: users, mountPath: /users, readOnly: true}
            {{- end }}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- if .Values.spark.enabled }}
            - {name: spark, mountPath: /spark, readOnly: true}
            {{- end }}
        {{- include "cuboidfs.followGit" . | nindent 8 }}
      volumes:
        - {name: state, emptyDir: {sizeLimit: {{ .Values.stateSize }}}}
        {{- include "cuboidfs.sharedVolumes" . | nindent 8 }}
        {{- with .Values.usersSecret }}
        - {name: users, secret: {secretName: {{ quote . }}, defaultMode: 288}}
        {{- end }}
        {{- with .Values.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}, defaultMode: 288}}
        {{- end }}
        {{- if .Values.spark.enabled }}
        - {name: spark, configMap: {name: {{ $name }}-spark}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{ include "cuboidfs.labels" . }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  selector:
    matchLabels: {{ include "cuboidfs.labels" . }}
