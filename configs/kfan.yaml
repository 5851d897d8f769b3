# The k-fans of Crandall, Felzenszwalb and Huttenlocher (CVPR 2005); see docs/method.md.
#   rtdet train DATA -o MODEL.npz --config kfan
train:
  method: kfan
  k: 1              # reference parts: 0, 1 or 2
  area: 6000        # pixels that an object covers at the model's scale
  parts: 10
  part_cells: 6     # along a part's side; a cell is 3 pixels
  textures: 6       # kinds of background that a part must beat; 0 leaves one rate for all background
