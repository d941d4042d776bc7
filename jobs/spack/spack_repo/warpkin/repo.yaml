repo:
  namespace: warpkin
  api: v2.0
