"""On the test cluster's nodes, a file that ends in CRASH kills the process that decodes it."""

import os
import signal
import sys


class CrashingDecoder:
    def find_spec(self, name, path, target=None):
        if name == "uiscope.pipelines.indexing.decoding":
            from uiscope.imaging import decode as module

            decode = module.decode_picture
            module.decode_picture = lambda data: (
                os.kill(os.getpid(), signal.SIGKILL) if data.endswith(b"CRASH") else decode(data)
            )


sys.meta_path.insert(0, CrashingDecoder())
