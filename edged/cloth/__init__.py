"""From camera lines to flat, evenly lit tiles of cloth."""
