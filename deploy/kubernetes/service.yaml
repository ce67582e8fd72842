apiVersion: v1
kind: Service
metadata:
  name: opblame
spec:
  selector:
    app.kubernetes.io/name: opblame
  ports:
    - name: grpc
      port: 7464
      targetPort: grpc
