repo:
  namespace: pmumap
