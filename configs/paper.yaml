# The chain of Kokkinos, Maragos and Yuille (CVPR 2006); see docs/method.md.
#   rtdet train DATA -o MODEL.npz --config paper
train:
  method: tokens
  area: 9000        # pixels that an object covers at the model's scale
  entries: 60       # of the codebook
  hypotheses: 5     # peaks of the vote that are checked, for each object's area of picture
  step: 1           # of the boundary integrals, in pixels; 1 is exact
  particles: 50     # for each part
  proposals: star   # particles are drawn from the object's message (star), or from the parent part's too (tree)
  mirror: true      # turn the objects to face one way, and search both ways; false takes half the time
  stage: GMTD       # the score that is reported: BU, NB, TD, GM or GMTD
