# The five phases of PmLR50, in its order. Any may follow any other, because operations
# repeat the clamp, retighten it or do without it.
phases: [Preparing, Knotting, Resecting, Releasing, Postprocessing]
clamp:
  closes: Knotting
  opens: Releasing
  during: [Resecting]
  after: [Postprocessing]
