{{- define "cuboidfs.executor" -}}
apiVersion: v1
kind: Pod
spec:
  securityContext: {{ include "cuboidfs.podSecurity" . }}
  imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
  automountServiceAccountToken: false
  {{- include "cuboidfs.checkout" . | nindent 2 }}
  containers:
    - name: executor
      image: {{ required "set spark.image" .Values.spark.image | quote }}
      workingDir: /tmp
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      {{- include "cuboidfs.environment" . | nindent 6 }}
      volumeMounts:
        {{- include "cuboidfs.sharedMounts" . | nindent 8 }}
    {{- include "cuboidfs.followGit" . | nindent 4 }}
  volumes:
    {{- include "cuboidfs.sharedVolumes" . | nindent 4 }}
{{- end }}
{{- if .Values.spark.enabled }}
{{- $name := include "cuboidfs.name" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-spark
  labels: {{ include "cuboidfs.labels" . }}
data:
  executor.json: {{ include "cuboidfs.executor" . | fromYaml | toJson | quote }}
  spark-defaults.conf: |
    spark.kubernetes.namespace {{ .Release.Namespace }}
    spark.kubernetes.container.image {{ .Values.spark.image }}
    spark.kubernetes.executor.podTemplateFile /spark/executor.json
    spark.kubernetes.driver.pod.name ${env:POD_NAME}
    spark.executor.instances {{ .Values.spark.executors }}
    spark.executor.memoryOverhead 2g
    spark.authenticate true
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{ include "cuboidfs.labels" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-spark
  labels: {{ include "cuboidfs.labels" . }}
rules:
  - apiGroups: [""]
    resources: [pods, configmaps, services, persistentvolumeclaims]
    verbs: [create, get, list, watch, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-spark
  labels: {{ include "cuboidfs.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-spark}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}
{{- end }}
