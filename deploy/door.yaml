# An example for rtdet@door.service. Its password is RTDET_SOURCE_PASSWORD in door.env.
source: rtsp://viewer@camera.example/substream
model: person
min_size: 96
regions:  # the path to the door
  - [[0.2, 0.3], [0.8, 0.3], [1, 1], [0, 1]]
masks:  # a shrub that sways
  - [[0, 0.7], [0.2, 0.7], [0.2, 1], [0, 1]]
mqtt: mqtt://localhost/rtdet/door
serve: 8080
