# rtdet run --config pi-zero2: one person or face near the camera, on a board with 512 MB and no cooling.
size: 320x240
fps: 10
budget_ms: 40  # of a frame's 100 ms, which leaves time to decode and to cool
threads: 1
headless: true
