"""Has the kernel refuse a page's writes outside its own folders, in its shell, its sessions and its jobs."""
