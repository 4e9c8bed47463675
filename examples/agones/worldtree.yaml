# A manager whose games run on Agones.
#
#   worldtree doctor --config examples/agones/worldtree.yaml
#   worldtree serve --config examples/agones/worldtree.yaml
#   worldtree apply -f examples/mmo.yaml
#
# WORLDTREE_URL must be an address at which Pods reach the manager, and the nodes need the image
# that mmo.yaml names, which the Dockerfile in this folder makes.

providers:
  - name: cluster
    kind: agones
    namespace: default
    # Only builds with wrap need this. It is the image that the repository's Dockerfile makes.
    # wrapper_image: example/worldtree:1
    # Inside the cluster, the Pod's service account is used. Outside it, name the credentials:
    # kubeconfig: /etc/rancher/k3s/k3s.yaml
    # context: default

auth:
  guests: true
