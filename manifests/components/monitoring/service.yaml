apiVersion: v1
kind: Service
metadata:
  name: sizewright
  namespace: crane-system
spec:
  selector:
    app.kubernetes.io/name: sizewright
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
