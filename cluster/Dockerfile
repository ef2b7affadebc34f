# From the repository's root: docker build -f cluster/Dockerfile -t senti-ray .
# torch's wheel brings its own CUDA libraries, so one image serves CPU and GPU nodes.
FROM python:3.11-slim

# KubeRay's health probes call wget, and `ray up` copies files with rsync.
RUN apt-get update && apt-get install -y --no-install-recommends rsync wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/senti-ray
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY senti_ray senti_ray
RUN pip install --no-cache-dir -c constraints.txt . boto3

RUN useradd --create-home --uid 1000 ray
USER ray
WORKDIR /home/ray
ENV RAY_USAGE_STATS_ENABLED=0
