# rtdet run --config pi5: also for RK3588 and Intel N100 boards.
size: 1280x720
fps: 30
budget_ms: 20
threads: 2
headless: true
