# Watches every process of each node, keeps the last hour there, and pushes to Pyroscope.
# Build the image yourself: Debian with libcurl4, ca-certificates, and build/wallprof in /usr/local/bin.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wallprof
spec:
  selector:
    matchLabels:
      app: wallprof
  template:
    metadata:
      labels:
        app: wallprof
    spec:
      hostPID: true
      automountServiceAccountToken: false
      containers:
        - name: wallprof
          image: registry.example.com/wallprof:0.1.0
          command:
            - wallprof
            - watch
            - --all
            - --dir=/var/lib/wallprof
            - --max-size=1G
            - --stall=5s
            - --push=http://pyroscope.monitoring:4040
            - --label=host=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: WALLPROF_PUSH_TOKEN
              valueFrom:
                secretKeyRef:
                  name: wallprof
                  key: token
                  optional: true
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 1Gi
          volumeMounts:
            - name: recordings
              mountPath: /var/lib/wallprof
      volumes:
        - name: recordings
          hostPath:
            path: /var/lib/wallprof
            type: DirectoryOrCreate
