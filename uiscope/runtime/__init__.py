"""What models and queries need of this machine: runners, devices, downloads and the disk cache."""
