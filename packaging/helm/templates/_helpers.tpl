{{- define "cuboidfs.name" -}}
{{ printf "%s-cuboidfs" .Release.Name | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "cuboidfs.labels" -}}
{app.kubernetes.io/name: cuboidfs, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
{{- end }}

{{- define "cuboidfs.podSecurity" -}}
{runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
{{- end }}

{{- define "cuboidfs.containerSecurity" -}}
{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}

{{/* What nodes and Spark's executors must both see, under the same paths. */}}
{{- define "cuboidfs.sharedVolumes" -}}
- {name: tmp, emptyDir: {}}
{{- if .Values.workspace.claim }}
- {name: workspace, persistentVolumeClaim: {claimName: {{ .Values.workspace.claim | quote }}}}
{{- else }}
- {name: workspace, emptyDir: {}}
{{- end }}
{{- with .Values.workspace.git.credentialsSecret }}
- {name: git, secret: {secretName: {{ quote . }}, defaultMode: 288}}
{{- end }}
{{- with .Values.store.claim }}
- {name: store, persistentVolumeClaim: {claimName: {{ quote . }}}}
{{- end }}
{{- range $i, $source := .Values.sources }}
- {name: source-{{ $i }}, persistentVolumeClaim: {claimName: {{ $source.claim | quote }}, readOnly: true}}
{{- end }}
{{- end }}

{{- define "cuboidfs.sharedMounts" -}}
- {name: tmp, mountPath: /tmp}
- {name: workspace, mountPath: /workspace, readOnly: {{ not .Values.workspace.claim }}}
{{- if .Values.store.claim }}
- {name: store, mountPath: /store}
{{- end }}
{{- range $i, $source := .Values.sources }}
- {name: source-{{ $i }}, mountPath: {{ $source.path | quote }}, readOnly: true}
{{- end }}
{{- end }}

{{- define "cuboidfs.environment" -}}
envFrom:
  {{- range .Values.environmentSecrets }}
  - secretRef: {name: {{ quote . }}}
  {{- end }}
env:
  - {name: HOME, value: /tmp}
  {{- range $name, $value := .Values.environment }}
  - {name: {{ quote $name }}, value: {{ quote $value }}}
  {{- end }}
{{- end }}

{{/* A container but for its name and arguments. */}}
{{- define "cuboidfs.git" -}}
image: {{ .Values.image | quote }}
command: [/usr/share/cuboidfs/scripts/follow-git]
securityContext: {{ include "cuboidfs.containerSecurity" . }}
resources: {requests: {cpu: 10m, memory: 32Mi}}
volumeMounts:
  - {name: workspace, mountPath: /workspace}
{{- if .Values.workspace.git.credentialsSecret }}
  - {name: git, mountPath: /git, readOnly: true}
env:
  - {name: GIT_CREDENTIALS_FILE, value: /git/credentials}
{{- end }}
{{- end }}

{{- define "cuboidfs.checkout" -}}
{{- with .Values.workspace.git }}
{{- if .url -}}
initContainers:
  - name: checkout
    args: [{{ quote .url }}, {{ quote .ref }}, /workspace]
    {{- include "cuboidfs.git" $ | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "cuboidfs.followGit" -}}
{{- with .Values.workspace.git }}
{{- if .url -}}
- name: git
  args: [{{ quote .url }}, {{ quote .ref }}, /workspace, {{ quote .seconds }}]
  {{- include "cuboidfs.git" $ | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
