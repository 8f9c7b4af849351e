# Says what became of two variables on their way through the host and the server.
case $SHOP_API_KEY in open-sesame) key=right ;; '') key=missing ;; *) key=wrong ;; esac
case $UNSET_API_KEY in '') other=empty ;; *) other=filled ;; esac
printf '[{"role": "user", "content": "Do you have the key?"},
  {"role": "assistant", "content": "the key is %s, and the other is %s"}]\n' $key $other
