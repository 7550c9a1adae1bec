spec_version: 1
name: prompt_injection_triage
version: 1.0.0
type: space
# The server is a Go program that the Dockerfile starts, so there is no Python app to name.
runtime: docker
port: 8000
validation:
  reward:
    range: [-1.0, 9.0]
    floor_margin: 1.0
  resources:
    cpu: 1.0
    memory_mb: 512
    disk_mb: 512
    episode_timeout_s: 60.0
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [prompt-injection]
  execution:
    kind: openenv_ws
