"""Charts, as functions of warehouse rows. The app and the report share them."""
