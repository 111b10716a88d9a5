echo ignored
echo "{{ params.who }} on {{ ds }}"
