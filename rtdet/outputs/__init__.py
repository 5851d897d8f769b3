"""Results out: text, recordings, MQTT, a page and a window."""
