apiVersion: v1
kind: Service
metadata:
  name: {{ include "cuboidfs.name" . }}
  labels: {{ include "cuboidfs.labels" . }}
spec:
  type: {{ .Values.serviceType }}
  sessionAffinity: ClientIP # a workbench's login holds on one node
  selector: {{ include "cuboidfs.labels" . }}
  ports:
    - {name: postgres, port: 5433, targetPort: postgres}
    - {name: http, port: 7070, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "cuboidfs.name" . }}-nodes
  labels: {{ include "cuboidfs.labels" . }}
spec:
  clusterIP: None
  selector: {{ include "cuboidfs.labels" . }}
  ports:
    - {name: http, port: 7070, targetPort: http}
