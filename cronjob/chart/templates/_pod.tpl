{{- define "dovetail.pod" -}}
{{- $scope := include "dovetail.scope" . -}}
{{- $full := eq $scope "full" -}}
{{- $observe := eq $scope "observe" -}}
{{- $loop := eq (include "dovetail.mode" .) "loop" -}}
{{- $catalog := (.Values.catalog).configMap -}}
{{- $commitments := include "dovetail.commitments" . -}}
metadata:
  labels:
    {{- include "dovetail.selector" . | nindent 4 }}
    {{- with merge (dict) (.Values.podLabels | default dict) (.Values.commonLabels | default dict) }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .Values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "dovetail.serviceAccount" . | quote }}
  restartPolicy: {{ ternary "Always" "Never" $loop }}
  {{- include "dovetail.podSettings" . | nindent 2 }}
  affinity:
    {{- if not $observe }}
    # On a node of its own, dovetail could drain itself and have nowhere to restart.
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - key: karpenter.sh/nodepool
                operator: DoesNotExist
    {{- end }}
    {{- if $loop }}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels:
                {{- include "dovetail.selector" . | nindent 16 }}
    {{- end }}
  containers:
    - name: dovetail
      {{- include "dovetail.containerSettings" . | nindent 6 }}
      args:
        - optimize
        {{- if not $full }}
        {{- /* A flag, so that an image that knows no scopes fails rather than acts. */}}
        - --scope={{ $scope }}
        {{- end }}
        {{- if not $loop }}
        - --once
        - --wait={{ int .Values.cronjob.waitSeconds }}s
        {{- end }}
        - --log-format=json
        {{- if not .Values.consolidation }}
        - --no-consolidation
        {{- end }}
        {{- with .Values.maxLaunches }}
        - --max-launches={{ int . }}
        {{- end }}
        {{- if $commitments }}
        - --commitments=/etc/dovetail/commitments.yaml
        {{- end }}
        {{- if $catalog }}
        - --catalog=/etc/dovetail-catalog/catalog.json
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
      env:
        {{- if or $full .Values.clusterName }}
        - name: CLUSTER_NAME
          value: {{ required "clusterName is required under the scope full: --set clusterName=NAME" .Values.clusterName | quote }}
        {{- end }}
        {{- with .Values.clusterEndpoint }}
        - name: CLUSTER_ENDPOINT
          value: {{ quote . }}
        {{- end }}
        {{- /* Server-side apply refuses a name that stands twice. */}}
        {{- $extra := list }}
        {{- range .Values.extraEnv }}
        {{- $extra = append $extra .name }}
        {{- end }}
        {{- with and (not (has "AWS_REGION" $extra)) .Values.region }}
        - name: AWS_REGION
          value: {{ quote . }}
        {{- end }}
        {{- /* Beside Karpenter the queue is Karpenter's, and a notice goes to one reader. */}}
        {{- with and $full .Values.interruptionQueue }}
        - name: INTERRUPTION_QUEUE
          value: {{ quote . }}
        {{- end }}
        {{- if not (has "LOG_LEVEL" $extra) }}
        - name: LOG_LEVEL
          value: {{ .Values.logLevel | quote }}
        {{- end }}
        {{- if $loop }}
        - name: METRICS_PORT
          value: {{ .Values.loop.metricsPort | quote }}
        - name: HEALTH_PROBE_PORT
          value: {{ .Values.loop.healthProbePort | quote }}
        {{- end }}
        {{- if $observe }}
        - name: DOVETAIL_REPORT_ADDRESS
          value: "{{ if (.Values.report).expose }}0.0.0.0{{ else }}127.0.0.1{{ end }}:{{ include "dovetail.reportPort" . }}"
        {{- end }}
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- if $loop }}
      ports:
        - name: metrics
          containerPort: {{ .Values.loop.metricsPort }}
        - name: health
          containerPort: {{ .Values.loop.healthProbePort }}
        {{- if $observe }}
        - name: report
          containerPort: {{ include "dovetail.reportPort" . }}
        {{- end }}
      # The first listing of a large cluster can take minutes.
      startupProbe:
        httpGet:
          path: /healthz
          port: health
        periodSeconds: 5
        timeoutSeconds: 5
        failureThreshold: 60
      livenessProbe:
        httpGet:
          path: /healthz
          port: health
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet:
          path: /readyz
          port: health
        timeoutSeconds: 5
      {{- end }}
      {{- if or $commitments $catalog }}
      volumeMounts:
        {{- if $commitments }}
        - name: commitments
          mountPath: /etc/dovetail
          readOnly: true
        {{- end }}
        {{- if $catalog }}
        - name: catalog
          mountPath: /etc/dovetail-catalog
          readOnly: true
        {{- end }}
  volumes:
    {{- with $commitments }}
    - name: commitments
      configMap:
        name: {{ quote . }}
        # If it goes missing, the pod must still start, and use the last good commitments.
        optional: true
    {{- end }}
    {{- with $catalog }}
    - name: catalog
      configMap:
        name: {{ quote . }}
    {{- end }}
      {{- end }}
{{- end }}

{{/* These two are shared with the hooks' Job. */}}
{{- define "dovetail.podSettings" -}}
{{- if .Values.hostNetwork -}}
hostNetwork: true
{{- /* There, ClusterFirst would silently mean Default. */}}
dnsPolicy: {{ .Values.dnsPolicy | replace "ClusterFirst" "ClusterFirstWithHostNet" | quote }}
{{- else -}}
dnsPolicy: {{ .Values.dnsPolicy | quote }}
{{- end }}
{{- /* An observer must not preempt workloads. */}}
{{- if not (and (eq (include "dovetail.scope" .) "observe") (eq .Values.priorityClassName "system-cluster-critical")) }}
priorityClassName: {{ .Values.priorityClassName | quote }}
{{- end }}
# Otherwise a Service named "metrics" would inject its own METRICS_PORT.
enableServiceLinks: false
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
{{- end }}

{{- define "dovetail.containerSettings" -}}
image: {{ .Values.image | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy | quote }}
{{- with .Values.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}
