# The service. Plug-and-play, the costliest method, scales on nodes of its own.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: senti-ray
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
            plug_and_play:
              num_cpus: 1
              resources: {plug_and_play: 1}
              max_replicas: 16
              max_batch_size: 16
              upscale_delay_s: 5
              downscale_delay_s: 300
  rayClusterConfig:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 120}
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray-head
              image: &image example.com/senti-ray:0.1.0 # yours, built from cluster/Dockerfile
              env: &env
                - {name: SENTI_RAY_RUN, value: "s3://your-bucket/runs/chat"}
              envFrom: &secrets
                - secretRef: {name: senti-ray}
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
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
                  limits: {cpu: "2", memory: 4Gi}
