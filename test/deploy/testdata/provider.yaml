# The fake provider in a cluster.
apiVersion: v1
kind: Pod
metadata: {name: provider, labels: {app: provider}}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: provider
      image: bursar-fake-provider:test
      imagePullPolicy: Never
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: provider}
spec:
  type: NodePort
  selector: {app: provider}
  ports: [{port: 9000}]
---
apiVersion: v1
kind: Secret
metadata: {name: providers}
stringData: {FAKE_KEY: made-up-provider-key}
