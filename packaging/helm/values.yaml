# docs/kubernetes.md has an example.
image: cuboidfs:0.2.0 # built from the Containerfile
imagePullSecrets: []
replicas: 3
leaseSeconds: 10

store: # one of the two
  url: "" # s3://BUCKET/PREFIX
  claim: "" # a ReadWriteMany volume

workspace: # one of the two
  claim: "" # a ReadWriteMany volume
  git: # read-only
    url: ""
    ref: main
    seconds: 30
    credentialsSecret: "" # its key "credentials" has a line https://USER:TOKEN@HOST

sources: [] # further volumes, read-only: [{claim: lake, path: /lake}]

usersSecret: "" # has the key users.json; without it, that file is in the workspace's volume
tlsSecret: "" # of the type kubernetes.io/tls
insecure: false # true listens without TLS
environmentSecrets: [] # their keys become variables, such as AWS_ACCESS_KEY_ID
environment: {} # such as AWS_REGION
options: [] # more for -o, such as log=info

memory: 2G # cuboidfs's own limit; keep it near half of the container's
cache: 10G # for each node's copies of cuboids
stateSize: 30Gi # for those, S3's objects and spilling
resources:
  requests: {cpu: "1", memory: 4Gi}
  limits: {memory: 4Gi}

readyWithoutStore: true # false takes a node that cannot reach the store out of the service; in an outage, that is all
maxUnavailable: 1
serviceType: ClusterIP
nodeSelector: {}
tolerations: []

redis:
  enabled: false # runs one
  image: redis:7
  url: "" # or names yours
  passwordSecret: "" # has the key "password"

spark:
  enabled: false
  image: "" # of the executors: Spark 3.5 with Python, on a C library as new as the nodes'
  executors: 2
