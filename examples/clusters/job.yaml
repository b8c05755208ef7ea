# gpuenv build examples/whisper.yaml --image docker://registry.example.com/team/whisper:1
apiVersion: batch/v1
kind: Job
metadata:
  name: whisper
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      # The work starts only once this node's GPU has computed right answers with this image.
      initContainers:
        - name: certify
          image: &image registry.example.com/team/whisper:1
          command: [gpuenv-probe, --certify, gpu]
          terminationMessagePolicy: FallbackToLogsOnError
          resources: &gpu
            limits:
              nvidia.com/gpu: 1
      containers:
        - name: work
          image: *image
          command: [python, -c, "import ctranslate2; print(ctranslate2.get_cuda_device_count())"]
          resources: *gpu
