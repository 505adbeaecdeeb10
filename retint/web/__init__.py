"""The web page. Only this package needs Gradio."""
