apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: opblame
spec:
  maxUnavailable: 1
  # With the database down no replica is ready, and that must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: opblame
