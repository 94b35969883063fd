"""The job behind `pocml run`: from options, through both engines, to results."""
