# The default is the tree of topology.conf.
---
- topology: racks
  cluster_default: false
  block:
    block_sizes:
      - 2
    blocks:
      - block: rack1
        nodes: node[01-04]
- topology: fabric
  cluster_default: true
  tree:
    switches:
      - switch: spine
        children: leaf[1-2]
      - switch: leaf1
        nodes: node[01-02],storage
      - switch: leaf2
        nodes:
          - node[03-04]
          - storage
      - switch: annex
        nodes: login
- topology: anywhere
  flat: true
