#!/bin/sh
#SBATCH --gres=gpu:1
#SBATCH --time=01:00:00
# gpuenv build examples/whisper.yaml --image whisper.tar
# apptainer build whisper.sif oci-archive:whisper.tar
# sbatch slurm.sh python transcribe.py
set -eu

# --cleanenv keeps out the paths of loaded modules, but Slurm's choice of GPUs must get through.
[ -z "${CUDA_VISIBLE_DEVICES+set}" ] || export APPTAINERENV_CUDA_VISIBLE_DEVICES="$CUDA_VISIBLE_DEVICES"
inside() { apptainer exec --nv --cleanenv whisper.sif "$@"; }

inside gpuenv-probe --certify "${LEVEL:-gpu}" --output "certificate-${SLURM_JOB_ID:-local}.json"
inside "$@"
