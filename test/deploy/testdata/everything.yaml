# Values with every option on that needs no operator.
imagePullSecrets: [{name: registry}]
env: [{name: GOMEMLIMIT, value: 400MiB}]
envFrom: [{secretRef: {name: providers}}]
redis:
  persistence: {storageClass: fast}
  nodeSelector: {disk: ssd}
  tolerations: [{key: storage, operator: Exists}]
service: {port: 80, annotations: {example.com/internal: "true"}}
ingress:
  enabled: true
  className: public
  annotations: {example.com/buffering: "off"}
  hosts: [a.example.com, b.example.com]
  tlsSecret: certificate
autoscaling: {enabled: true, minReplicas: 3, maxReplicas: 12}
podDisruptionBudget: {maxUnavailable: 25%}
networkPolicy:
  enabled: true
  from: [{namespaceSelector: {matchLabels: {team: shop}}}]
  egress: [{ports: [{port: 443}]}]
serviceAccountName: bursar
priorityClassName: high
podAnnotations: {example.com/owner: shop}
podLabels: {team: shop}
nodeSelector: {pool: web}
tolerations: [{key: web, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]
volumes: [{name: redis-ca, secret: {secretName: redis-ca}}]
volumeMounts: [{name: redis-ca, mountPath: /etc/bursar/redis}]
