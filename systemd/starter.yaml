# After an edit: systemctl reload edged@@LOOM@
# A change of camera needs: systemctl restart edged@@LOOM@
loom: "@LOOM@"
state_dir: /var/lib/edged/@LOOM@

cameras:
  - type: simulator       # NOT the loom's cloth. Put its own camera here; see docs/service.md
    speed_m_per_min: 0.5

stops:
  shadow: true            # record the stops that edged would make, and make none

events:
  publish: tcp://127.0.0.1:@PUBLISH@
  replay: tcp://127.0.0.1:@REPLAY@

panel:
  listen: 127.0.0.1:@PANEL@
