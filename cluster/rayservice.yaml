# The service. The chat model and plug-and-play, the costliest parts, scale on nodes of their own.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: senti-ray-chat
spec:
  serveConfigV2: |
    http_options: {host: 0.0.0.0, port: 8000}
    logging_config: {enable_access_log: false}
    applications:
      - name: senti-ray
        import_path: senti_ray.serve.graph:application
        route_prefix: /
        args:
          deployments:
            ingress: {num_cpus: 0.5}
            base: {num_cpus: 0.5}
            dial: {num_cpus: 0.5, max_replicas: 3}
            chat:
              num_cpus: 4
              resources: {chat: 1}
              min_replicas: 1
              max_replicas: 8
              upscale_delay_s: 5
              downscale_delay_s: 300
            plug_and_play:
              num_cpus: 1
              resources: {plug_and_play: 1}
              max_replicas: 16
              max_batch_size: 16
              upscale_delay_s: 5
              downscale_delay_s: 300
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions: {mode: token} # Ray does not start without a token
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 120}
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray-head
              image: &image example.com/senti-ray:0.1.0 # yours, built from cluster/Dockerfile
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              env: &env
                - {name: SENTI_RAY_RUN, value: "s3://your-bucket/runs/chat"}
              envFrom: &secrets
                - secretRef: {name: senti-ray-keys}
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: chat
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        rayStartParams:
          resources: '"{\"chat\": 1}"'
        template:
          spec:
            containers:
              - name: ray-worker
                image: *image
                env: *env
                envFrom: *secrets
                resources:
                  limits: {cpu: "6", memory: 8Gi} # Serve may put small replicas here too
      - groupName: plug-and-play
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        rayStartParams:
          resources: '"{\"plug_and_play\": 2}"'
        template:
          spec:
            containers:
              - name: ray-worker
                image: *image
                env: *env
                envFrom: *secrets
                resources:
                  limits: {cpu: "3", memory: 4Gi} # and here, where two of its own must still fit
