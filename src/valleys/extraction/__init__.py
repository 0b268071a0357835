"""Ways to read clusters off an ordering. ``valleys.extract`` hands them to users."""
