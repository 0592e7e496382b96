#!/usr/bin/env bash
#SBATCH --job-name=tracemill
#SBATCH --array=1-8
#SBATCH --cpus-per-task=4
#SBATCH --mem=2G
#
# Converts a folder of traces, a share in each task of a job array:
#
#     sbatch --array=1-32 tracemill-array.sbatch TRACES OUT --to perfetto [OPTION...]
#
# All nodes must see both folders, and have tracemill on the PATH or at $TRACEMILL. Each task leaves
# OUT/reports/K-of-N.jsonl. Submitting it again does only what is missing or stale. To repeat some
# tasks alone, say how many there were: sbatch --array=3,7 --export=ALL,SHARDS=32 ...
set -euo pipefail

if (($# < 3)) || [[ -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
    echo "usage: sbatch --array=1-N tracemill-array.sbatch TRACES OUT --to FORMAT [OPTION...]" >&2
    exit 2
fi
if [[ -z ${SHARDS:-} ]] && ((${SLURM_ARRAY_TASK_MIN:?} != 1 || SLURM_ARRAY_TASK_MAX != SLURM_ARRAY_TASK_COUNT)); then
    echo "the array must be 1-N, or SHARDS must give N; otherwise some traces would be left out" >&2
    exit 2
fi
traces=$1 out=$2 shards=${SHARDS:-$SLURM_ARRAY_TASK_COUNT}
shift 2

# Not every cluster enforces what it grants, so tracemill is told. The other half is for tables.
threads=${SLURM_CPUS_PER_TASK:-1}
megabytes=$((${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-1024} * threads))} / 2))

mkdir -p "$out/reports"
exec "${TRACEMILL:-tracemill}" batch "$traces" -o "$out" "$@" \
    --shard "$SLURM_ARRAY_TASK_ID/$shards" --threads "$threads" --memory "$((megabytes < 64 ? 64 : megabytes))M" \
    --report "$out/reports/$SLURM_ARRAY_TASK_ID-of-$shards.jsonl"
