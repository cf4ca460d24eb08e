# Checks one idle node. Set the node, the image, the number of ports and your device plugin's resource.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: rdmabench-check- # for "kubectl create -f"
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 300
  template:
    spec:
      nodeName: node0 # past the scheduler, so a cordoned node will do
      restartPolicy: Never
      hostNetwork: true # RoCE's addresses and counters are those of the host's interfaces
      containers:
        - name: check
          image: rdmabench
          imagePullPolicy: IfNotPresent
          args: [check, --expect-ports, "8"] # with GPUs: add --use_cuda, and nvidia.com/gpu below
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            capabilities:
              add: [IPC_LOCK]
          resources:
            limits:
              rdma/hca_shared_devices_a: 1
