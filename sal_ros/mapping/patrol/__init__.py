"""What a robot on patrol needs: where to go, what it has checked, and where to look next."""
