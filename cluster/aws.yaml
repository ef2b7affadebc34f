# For `ray up cluster/aws.yaml`. Both worker types scale from zero.
cluster_name: senti-ray
max_workers: 12
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2

auth:
  ssh_user: ubuntu

docker:
  image: example.com/senti-ray:0.1.0 # yours, built from cluster/Dockerfile
  container_name: senti-ray
  run_options:
    - --env SENTI_RAY_RUN=s3://your-bucket/runs/chat

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m7i.xlarge
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150}}
  gpu_training:
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: g6.2xlarge
      BlockDeviceMappings: *disk
      # Workers have no role unless given one, and they too read and write the run.
      IamInstanceProfile: &role {Name: your-profile-with-access-to-the-bucket}
  plug_and_play:
    min_workers: 0
    max_workers: 8
    resources: {plug_and_play: 2}
    node_config:
      InstanceType: c7i.large
      BlockDeviceMappings: *disk
      IamInstanceProfile: *role

setup_commands: [] # the image has everything
