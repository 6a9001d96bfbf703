#!/usr/bin/env bash
# Spark's discovery script for GPUs: prints this host's as JSON.
set -euo pipefail
indexes=$(nvidia-smi --query-gpu=index --format=csv,noheader | sed 's/.*/"&"/' | paste -sd,)
echo "{\"name\":\"gpu\",\"addresses\":[$indexes]}"
