"""Made-up patients for the demo. No model is trained on them."""
