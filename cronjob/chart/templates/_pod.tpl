{{- define "dovetail.pod" -}}
{{- $loop := eq .Values.mode "loop" -}}
{{- $commitments := include "dovetail.commitments" . -}}
metadata:
  labels:
    {{- include "dovetail.selector" . | nindent 4 }}
    {{- with .Values.podLabels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .Values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: dovetail
  restartPolicy: {{ ternary "Always" "Never" $loop }}
  priorityClassName: {{ .Values.priorityClassName | quote }}
  dnsPolicy: {{ .Values.dnsPolicy | quote }}
  # Otherwise a Service named "metrics" would inject its own METRICS_PORT.
  enableServiceLinks: false
  {{- with .Values.imagePullSecrets }}
  imagePullSecrets:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with .Values.nodeSelector }}
  nodeSelector:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with .Values.tolerations }}
  tolerations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  affinity:
    # On a node of its own, dovetail could drain itself and have nowhere to restart.
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - key: karpenter.sh/nodepool
                operator: DoesNotExist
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
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: dovetail
      image: {{ .Values.image | quote }}
      imagePullPolicy: {{ .Values.imagePullPolicy | quote }}
      args:
        - optimize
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
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
      env:
        - name: CLUSTER_NAME
          value: {{ required "clusterName is required: --set clusterName=NAME" .Values.clusterName | quote }}
        {{- with .Values.clusterEndpoint }}
        - name: CLUSTER_ENDPOINT
          value: {{ quote . }}
        {{- end }}
        {{- with .Values.region }}
        - name: AWS_REGION
          value: {{ quote . }}
        {{- end }}
        {{- with .Values.interruptionQueue }}
        - name: INTERRUPTION_QUEUE
          value: {{ quote . }}
        {{- end }}
        - name: LOG_LEVEL
          value: {{ .Values.logLevel | quote }}
        {{- if $loop }}
        - name: METRICS_PORT
          value: {{ .Values.loop.metricsPort | quote }}
        - name: HEALTH_PROBE_PORT
          value: {{ .Values.loop.healthProbePort | quote }}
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
      {{- with .Values.resources }}
      resources:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      {{- with $commitments }}
      volumeMounts:
        - name: commitments
          mountPath: /etc/dovetail
          readOnly: true
  volumes:
    - name: commitments
      configMap:
        name: {{ quote . }}
        # If it goes missing, the pod must still start, and use the last good commitments.
        optional: true
      {{- end }}
{{- end }}
