# Each pod reduces one rank's profile, and adds it to one run. Set the image, the count of ranks,
# the run's name and the volume, then `kubectl create -f` this.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: opblame-import-
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 4
  # A retry adds nothing twice.
  backoffLimitPerIndex: 4
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        app.kubernetes.io/name: opblame-import
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      # No fsGroup: it would change the owner of the profiles.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: import
          image: opblame
          args:
            - import
            - /profiles/rank-$(JOB_COMPLETION_INDEX)
            - --name=nightly
            - --rank=$(JOB_COMPLETION_INDEX)
            - --server=opblame:7464
            - --tls-ca=/etc/opblame/client/ca.crt
            - --token-file=/etc/opblame/client/token
            - --timeout=10m
            - --retry-for=2m
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: client, mountPath: /etc/opblame/client, readOnly: true }
            - { name: profiles, mountPath: /profiles, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: client
          secret: { secretName: opblame-client }
        - name: profiles
          persistentVolumeClaim: { claimName: profiles, readOnly: true }
        - name: scratch
          emptyDir: {}
