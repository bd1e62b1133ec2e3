{{- if .Values.redis.enabled }}
{{- $name := printf "%s-redis" (include "cuboidfs.name" .) }}
{{- $labels := dict "app.kubernetes.io/name" "cuboidfs-redis" "app.kubernetes.io/instance" .Release.Name | toJson }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      securityContext: {{ include "cuboidfs.podSecurity" . }}
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru, --requirepass, $(PASSWORD)]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ required "Redis holds everyone's results; set redis.passwordSecret" .Values.redis.passwordSecret | quote }}, key: password}
          readinessProbe:
            tcpSocket: {port: 6379}
          resources: {requests: {cpu: 50m, memory: 384Mi}, limits: {memory: 384Mi}}
          securityContext: {{ include "cuboidfs.containerSecurity" . }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  selector: {{ $labels }}
  ports:
    - {name: redis, port: 6379}
{{- end }}
