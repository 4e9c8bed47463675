# The demo game as an image. From the repository's root:
#
#   docker build -t worldtree . && docker build -t example/demo:1 examples/agones
FROM worldtree
CMD ["demo"]
