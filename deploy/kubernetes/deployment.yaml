# Stateless replicas on one PostgreSQL database.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: opblame
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: opblame
  template:
    metadata:
      labels:
        app.kubernetes.io/name: opblame
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # They would add variables named OPBLAME_*, like the settings.
      enableServiceLinks: false
      # Longer than the sleep and the drain together.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: opblame
      containers:
        - name: opblame
          image: opblame
          args:
            - serve
            - --listen=0.0.0.0:7464
            # The kubelet's probes speak no TLS.
            - --health-listen=0.0.0.0:7465
            - --metrics-listen=0.0.0.0:9464
            - --tls-cert=/etc/opblame/tls/tls.crt
            - --tls-key=/etc/opblame/tls/tls.key
            - --tokens=/etc/opblame/tokens/tokens
            - --max-imports=16
            - --max-upload=4GiB
            - --max-memory=6GiB
            - --drain=20s
          env:
            - name: OPBLAME_DB
              valueFrom:
                secretKeyRef: { name: opblame-db, key: url }
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: { name: opblame-db, key: password }
          ports:
            - { name: grpc, containerPort: 7464 }
            - { name: health, containerPort: 7465 }
            - { name: metrics, containerPort: 9464 }
          startupProbe:
            grpc: { port: 7465 }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            grpc: { port: 7465 }
            timeoutSeconds: 5
          # This follows the database, so losing that takes a replica out without restarting it.
          readinessProbe:
            grpc: { port: 7465, service: opblame.v1.RunService }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Keeps answering until the Service has stopped sending it new calls.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: "1", memory: 8Gi, ephemeral-storage: 8Gi }
            limits: { memory: 8Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: tls, mountPath: /etc/opblame/tls, readOnly: true }
            - { name: tokens, mountPath: /etc/opblame/tokens, readOnly: true }
            - { name: uploads, mountPath: /tmp }
      volumes:
        - name: tls
          secret: { secretName: opblame-tls, defaultMode: 0440 }
        - name: tokens
          secret: { secretName: opblame-tokens, defaultMode: 0440 }
        # Room for every import at once to hold an archive and its contents.
        - name: uploads
          emptyDir: { sizeLimit: 128Gi }
