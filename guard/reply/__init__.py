"""From the upstream's answer to the client's, in stages that know no API."""
