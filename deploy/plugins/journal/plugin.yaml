name: journal
description: Keeps every alert and result for 90 days, as lines of JSON.
reconcile: expire
on_alert: record
on_result: record
