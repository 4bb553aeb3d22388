# agentd with its config in a ConfigMap, reloaded at each edit. It needs an image of your own and a
# Secret named agentd: see "Kubernetes" in docs/operations.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: agentd
data:
  agent.json: |
    {
      "config_version": "1.0",
      "model": "claude-sonnet-5-5",
      "limits": { "max_steps": 20 },
      "mcp_servers": [{
        "name": "tickets",
        "endpoint": "https://tickets.example.com/mcp",
        "headers": { "authorization": "Bearer {{secret-file:/run/agentd/tickets-token}}" }
      }],
      "subscribe": ["tickets:tickets://open"]
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentd
spec:
  replicas: 1
  selector:
    matchLabels: { app: agentd }
  template:
    metadata:
      labels: { app: agentd }
    spec:
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, runAsUser: 65532 }
      containers:
        - name: agentd
          image: agentd:0.1.0
          args:
            - --mode=reactive
            - --instruction=Triage the open tickets.
            - --config=/etc/agentd/agent.json
            - --watch-config
            - --intelligence=https://api.anthropic.com
            - --intelligence-dialect=anthropic
            - --intelligence-token-file=/run/agentd/model-token
            - --serve-mcp=https://0.0.0.0:8443
            - --serve-cert=/run/agentd/tls.crt
            - --serve-key=/run/agentd/tls.key
            - --serve-bearer-file=/run/agentd/bearer
            - --metrics-addr=:9090
          env:
            - { name: AGENT_POD_GRACE_SECONDS, value: "30" }
          ports:
            - { name: control, containerPort: 8443 }
            - { name: metrics, containerPort: 9090 }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
          # Whole volumes: the kubelet does not update a subPath mount.
          volumeMounts:
            - { name: config, mountPath: /etc/agentd, readOnly: true }
            - { name: secrets, mountPath: /run/agentd, readOnly: true }
      volumes:
        - { name: config, configMap: { name: agentd } }
        - { name: secrets, secret: { secretName: agentd } }
