# rtdet run --config pi4: also for a Pi 3 with a lower fps, and for other Cortex-A53 and A72 boards.
size: 640x480
fps: 15
budget_ms: 30
threads: 1
headless: true
